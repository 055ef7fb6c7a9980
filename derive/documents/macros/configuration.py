"""The macros that front matter, a script or a site's settings give to Pandoc, MyST, KaTeX or MathJax."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from derive.documents.macros.definitions import DEFINING, definition_end
from derive.documents.marks import Traced

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?:String\.raw)?`[^`]*+`)"""
_VALUE = (
    rf"(?:\[\s*+)?(?P<body>{_STRING})(?:\s*+,\s*+(?P<count>\d)(?:\s*+,\s*+(?P<default>{_STRING}))?[\s,]*+\]|\s*+\])?"
)
# KaTeX has a backslash in the name: `"\\half": "\\frac12"`.
_ENTRY = re.compile(rf"""(?<!\\)(?P<slashes>\\\\?)(?P<name>[A-Za-z]++)["']?[ ]*+[:=][ ]*+{_VALUE}""")
# MathJax has none, so only those count that follow `macros: {` without a break: `half: "\\frac12", b: ["\\bf #1", 1]`.
_TABLE = re.compile(r"""[mM]acros["']?\s*+[:=]\s*+\{""")
_TABLE_ENTRY = re.compile(rf"""(?:[\s,]|//.*|/\*[\s\S]*?\*/)*+["']?(?P<name>[A-Za-z]++)["']?\s*+:\s*+{_VALUE}""")
_DOUBLED_DEFINITION = re.compile(rf"\\{DEFINING}")  # in a script's string
_MACROS_KEY = re.compile(r"(?i)math|.*macros")
_FILES_KEY = re.compile(
    r"include|extends|javascript|js_files|metadata-files|header|before_body|preamble|append|macros|^file$"
)
_FILE = re.compile(r"[\w./ -]{1,200}\.(?:tex|sty|html|js|ya?ml|q?md|rst)")
MAX_DEPTH = 20


@dataclass
class Configuration:
    definitions: list[Traced] = field(default_factory=list)  # each in LaTeX
    files: list[str] = field(default_factory=list)  # that it names, and that may hold more


def from_text(text: str) -> Configuration:
    """Of a script, a page's head or a preamble."""
    return Configuration(list(_in_text(text)))


def from_front_matter(text: str) -> Configuration:
    is_yaml = text.startswith("---") and re.search(r"math:|acros|include", text)
    return from_yaml(re.sub(r"(?m)^(?:---|\.\.\.) *$", "", text)) if is_yaml else from_text(text)


def from_yaml(text: str) -> Configuration:
    import yaml

    try:
        data = yaml.load(text, yaml.BaseLoader)  # which makes strings, lists and dictionaries, whatever a tag asks for
    except (yaml.YAMLError, RecursionError):
        return from_text(text)
    found = Configuration()
    _walk(data, "", found, set(), 0)
    return found


def from_python(source: str) -> Configuration:
    """Sphinx's `conf.py`, which is parsed and never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, RecursionError, MemoryError, ValueError):
        return from_text(source)
    nodes = sorted((node for node in ast.walk(tree) if isinstance(node, ast.stmt)), key=lambda node: node.lineno)
    settings = [
        {_name(node.targets[0] if isinstance(node, ast.Assign) else node.target): _literal(node.value, 0)}
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign)
    ]
    strings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    found = Configuration()
    _walk([{"file": strings}, *settings], "", found, set(), 0)
    return found


def _name(target: ast.expr) -> str:
    if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
        return str(target.slice.value)
    return target.id if isinstance(target, ast.Name) else ""


def _literal(node: ast.expr | None, depth: int) -> object:
    """As much of it as is written out."""
    match node if depth < MAX_DEPTH else None:
        case ast.Constant(value=value):
            return str(value)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item, depth + 1) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {
                str(_literal(key, depth + 1)): _literal(item, depth + 1) for key, item in zip(keys, values, strict=True)
            }
        case ast.Call(keywords=keywords):
            return {keyword.arg: _literal(keyword.value, depth + 1) for keyword in keywords}
    return None


def _walk(data: object, key: str, found: Configuration, seen: set[int], depth: int) -> None:
    if isinstance(data, str):
        if _FILE.fullmatch(data) and _FILES_KEY.search(key):
            found.files.append(data)
        found.definitions += _in_text(data) if "\\" in data else ()
    elif id(data) in seen or depth > MAX_DEPTH:  # an alias of YAML may repeat a part without end
        return
    elif isinstance(data, list):
        seen.add(id(data))
        for item in data:
            _walk(item, key, found, seen, depth + 1)
    elif isinstance(data, dict):
        seen.add(id(data))
        for name, value in data.items():
            is_macro = _MACROS_KEY.fullmatch(key) and (key != "math" or str(name).startswith("\\"))
            if is_macro and (definition := _entry(str(name), value)):
                found.definitions.append(definition)
            else:
                _walk(value, str(name), found, seen, depth + 1)


def _entry(name: str, value: object) -> Traced | None:
    """`body`, `[body, count]`, `[body, count, default]`, or MyST's `{macro: body}`."""
    parts = [value.get("macro")] if isinstance(value, dict) else value[:3] if isinstance(value, list) else [value]
    strings = [part for part in parts if isinstance(part, str)]
    if strings and len(strings) == len(parts) and re.fullmatch(r"\\{0,2}[A-Za-z]+", name):
        return _definition(name.lstrip("\\"), *strings)
    return None


def _in_text(text: str) -> Iterator[Traced]:
    plain, done = text.replace("\\\\", "\\") if _DOUBLED_DEFINITION.search(text) else text, 0
    for found in re.finditer(DEFINING, plain):
        if found.start() >= done and (stop := definition_end(plain, found.start())):
            yield Traced.whole(re.sub(r"(?<!\\)%.*", "", plain[found.start() : (done := stop)]))
    for entry in _ENTRY.finditer(text):
        yield _scripted(entry, is_escaped=len(entry["slashes"]) == 2 or entry["body"][0] == '"')
    for table in _TABLE.finditer(text):
        done = table.end()
        while listed := _TABLE_ENTRY.match(text, done):
            yield _scripted(listed, is_escaped=True)
            done = listed.end()


def _scripted(entry: re.Match[str], is_escaped: bool) -> Traced:
    def value(string: str) -> str:
        if string.startswith("String.raw") or not is_escaped:
            return string.removeprefix("String.raw")[1:-1]
        return re.sub(r"""\\([\\'"])""", r"\1", string[1:-1])

    default = entry["default"]
    return _definition(entry["name"], value(entry["body"]), entry["count"] or "", default and value(default))


def _definition(name: str, body: str, count: str = "", default: str | None = None) -> Traced:
    count = count or max(re.findall("#([1-9])", body), default="0")
    option = "" if default is None else f"[{default}]"
    return Traced.whole(rf"\newcommand\{name}[{count}]{option}{{{body}}}")
