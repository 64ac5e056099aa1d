"""The desk in a browser: a thin face of the desk service, for named people in their roles."""
