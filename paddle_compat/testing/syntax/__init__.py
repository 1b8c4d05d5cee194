"""Helpers of Paddle's `to_static` converter, which legacy suites import and our converter doesn't use."""
