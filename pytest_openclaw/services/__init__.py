"""Mail, calendar and web services that a case starts. They run on the host, beside its pages."""
