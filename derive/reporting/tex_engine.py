"""The author's own TeX, run with shell escape off. All that it writes goes to a temporary folder."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from derive.errors import DeriveError

TIME_LIMIT = 300  # seconds, for one run
NAMED = re.compile(r"(?im)^%\s*!\s*TEX\s+(?:TS-)?program\s*=\s*(xelatex|lualatex|pdflatex)")
NEEDS_XETEX = re.compile(
    r"(?m)^[^%\n]*\\(?:usepackage|documentclass)[^{\n]*\{[^}]*(?:fontspec|unicode-math|xeCJK|ctex|polyglossia)"
)
FAULT = re.compile(r"(?m)^(?:[^\n:]+:\d+: |! ).*")


class NoEngineError(DeriveError):
    """The PDF is left to the author."""


def engine_for(text: str) -> str:
    named = NAMED.search(text)
    engine = named[1].lower() if named else "xelatex" if NEEDS_XETEX.search(text) else "pdflatex"
    if r"\begin{document}" not in text:
        raise NoEngineError(r"it has no \begin{document}")
    if engine == "lualatex":
        raise NoEngineError("lualatex would run the document's Lua")
    if not shutil.which(engine):
        raise NoEngineError(f"{engine} is not installed")
    return engine


def compiled(engine: str, files: Mapping[str, bytes], folder: Path) -> bytes:
    """The first of `files` is the main one. They take the place of those in `folder` that have the same paths."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(data)
            if not (bare := Path(scratch, name).with_suffix("")).is_dir():  # as `\input{./part}` asks for it
                bare.write_bytes(data)
        main = Path(scratch, "filled.tex")
        main.write_bytes(next(iter(files.values())))
        for included in re.findall(rb"\\include\{([\w/-]+)\}", b"\n".join(files.values())):  # for its .aux file
            Path(scratch, included.decode().lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        settings = {
            "shell_escape": "f",
            "openout_any": "p",
            "max_print_line": "1000",
            "TEXINPUTS": f"{scratch}{os.pathsep}{os.environ.get('TEXINPUTS', '')}",
            "BIBINPUTS": f"{folder.resolve()}{os.pathsep}",
            "BSTINPUTS": f"{folder.resolve()}{os.pathsep}",
        }

        def run(*command: str, cwd: Path | str) -> int:
            try:
                done = subprocess.run(
                    command,
                    cwd=cwd,
                    env=os.environ | settings,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=TIME_LIMIT,
                )
            except subprocess.TimeoutExpired:
                raise DeriveError(f"{command[0]} did not finish in {TIME_LIMIT} seconds") from None
            return done.returncode

        options = ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error")
        for turn in range(3):
            failed = run(engine, *options, f"-output-directory={scratch}", str(main), cwd=folder)
            log = main.with_suffix(".log").read_text(errors="replace") if main.with_suffix(".log").exists() else ""
            if failed or not main.with_suffix(".pdf").exists():
                fault = FAULT.search(log)
                reason = (
                    fault[0].replace(str(main), next(iter(files))).replace(f"{scratch}/", "") if fault else "no pages"
                )
                raise DeriveError(f"{engine} stopped: {reason.removeprefix('! ')}")
            cites = (
                not turn
                and r"\bibdata" in main.with_suffix(".aux").read_text(errors="replace")
                and shutil.which("bibtex")
            )
            if cites:
                run("bibtex", main.stem, cwd=scratch)
            elif not re.search(r"Rerun|undefined references|No file filled\.(?:toc|lof|lot)", log):
                break
        return main.with_suffix(".pdf").read_bytes()
