"""Cases that compute their inputs and answers from a seed."""
