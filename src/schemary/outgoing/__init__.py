"""Every HTTP request that Schemary makes: to registries, webhooks and identity providers.

It is built on `http.client`, since urllib3 makes a short command slower by a third and nearly doubles a request's CPU
time, and has no failover, proxy variables or deadline for a whole reply to offer in return.
"""
