"""Arrays, devices and the router: the machinery under every function."""
