"""What every route to a model shares: the request, the reply, refusals, prices and a light HTTP client."""
