"""The APIs. Every module under this package is imported, and registers its own services, routes and fixtures."""
