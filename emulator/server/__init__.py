"""HTTP: uvicorn, the ASGI application, the imitated API, the control API and the inspector."""
