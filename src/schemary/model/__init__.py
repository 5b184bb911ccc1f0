"""The rules that the server, the clients, the gateway and the console share. Pure: no I/O and no state."""
