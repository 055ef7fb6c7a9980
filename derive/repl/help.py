"""What `:help` says. It imports nothing, so that completion can use it before the engine has loaded."""

# Each command's arguments, and what it does.
COMMANDS = {
    "help": ("", "show this"),
    "scope": ("", "list what is declared, defined and assumed"),
    "undo": ("", "take back the last line that was kept"),
    "reset": ("", "start again from nothing"),
    "check": ("CLAIM", "test a relation that would otherwise be taken as given"),
    "assume": ("RELATION", "take a relation as given, untested"),
    "steps": ("", "show how the last result was derived"),
    "latex": ("[on|off]", "show the last result, or from now on everything, as LaTeX"),
    "eval": ("[EXPR at] x = 1, w = [1, 2]", "evaluate an expression, or the last result, at numbers"),
    "code": ("[numpy|torch] [DERIVATIVE]", "print a function for a cost and its gradient"),
    "load": ("FILE|TOPIC", "read a document into the scope"),
    "save": ("[FILE.md]", "write the work so far as Markdown; :save! replaces another file"),
    "pdf": ("[FILE.pdf]", "typeset the work so far; :pdf! replaces another file"),
    "quit": ("", "leave, as Ctrl-D does"),
}
ALIASES = {"exit": "quit", "q": "quit", "h": "help", "?": "help", "claim": "check", "evaluate": "eval", "vars": "scope"}
LIBRARIES = ("numpy", "torch")
EXAMPLES = {
    "X in R^(m x n), w in R^n": "a declaration",
    "J = 1/2 norm(X w - y)^2": "a definition",
    "lambda > 0": "an assumption",
    "grad_w J = X^T (X w - y)": "a claim, which gets its verdict",
    "w <- w - alpha grad_w J = ?": "a hole, which gets its derivation",
    "solve grad_w J = 0 for w": "an equation, solved for a name",
    "hess_w J": "an expression, shown simplified with its shape",
}


def help_text(command: str = "") -> str:
    name = ALIASES.get(command.lstrip(":"), command.lstrip(":"))
    if name in COMMANDS:
        return ":{} {}  {}".format(name, *COMMANDS[name])
    commands = {f":{name} {arguments}": what for name, (arguments, what) in COMMANDS.items()}
    column = max(map(len, commands)) + 2
    examples, listing = (
        [f"  {left:<{column}}{right}" for left, right in table.items()] for table in (EXAMPLES, commands)
    )
    keys = "Tab completes. A line that ends in an operator or \\ goes on. Ctrl-C stops a computation."
    return "\n".join(["Type LaTeX, with or without its backslashes:", *examples, "", "Commands:", *listing, "", keys])
