"""`schemary mcp`: the commands that a coding agent needs, as tools of the Model Context Protocol."""
