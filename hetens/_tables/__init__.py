"""From any container to typed columns; who the customer is; copies, leaks and shifts."""
