"""Users, sessions, roles and ACLs, and the decision on who may do what."""
