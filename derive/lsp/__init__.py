"""`derive lsp`: a language server."""
