"""`gtpsearch mcp`: tools for an AI assistant, over the Model Context Protocol."""
