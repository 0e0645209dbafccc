"""Plans of disorder under which a test is repeated. It knows neither pytest, sockets nor worlds."""
