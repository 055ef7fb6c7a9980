"""`derive lsp`."""

import click


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True)  # some clients pass it, and there is no other way
def command(stdio: bool) -> None:
    """Serve an editor over standard input and output: verdicts as you type, hovers, and fixes.

    It speaks the Language Server Protocol, for Markdown, LaTeX and reStructuredText. Your editor starts it.
    """
    from derive.lsp.server import Server

    Server().start_io()
