"""The API's requests as pydantic models, and their faults in the service's words."""
