from pytest_openclaw.cli import main

raise SystemExit(main())
