"""What a theorem asserts passes by its proof only if the steps that lead there were confirmed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from derive.checking.findings import Finding, Judgement
from derive.meaning.outline.steps import Step


def proofs_in(outline: Iterable[Sequence[Step]]) -> dict[int, list[Step]]:
    """The steps of each proof, by the number of its theorem."""
    proofs = defaultdict(list)
    for step in (step for steps in outline for step in steps):
        if (block := step.formula.block) and block.proves and step.role != "hole":
            proofs[block.proves].append(step)
    return dict(proofs)


def by_its_proof(found: Finding, proof: Sequence[Step], checker: Callable[[Step], Finding]) -> Finding:
    """Goes back from the end of the proof, through each chain that the pass uses, and each that those use."""
    assert found.judgement is not None
    used, chains, gap = {*found.judgement.assumptions}, set(), None
    starts = {step.chain: step.left.latex for step in reversed(proof)}
    for step in reversed(proof):
        lefts = (starts[step.chain], step.left.latex, *(side.latex for side in step.earlier))
        if step.chain in chains or any(one.startswith(lefts) and one.endswith(step.right.latex) for one in used):
            chains.add(step.chain)
            own = checker(step)
            gap = step if _is_open(own) else gap
            used.update(own.judgement.assumptions if own.judgement else ())
    if gap is None:
        return replace(found, judgement=replace(found.judgement, reason="its proof arrives at it"))
    line = gap.formula.position(gap.right.node.start)[0]
    reason = f"its proof arrives at it, but by way of line {line}, which was not confirmed"
    return Finding(Judgement("unchecked", reason, assumptions=found.judgement.assumptions))


def _is_open(finding: Finding) -> bool:
    """What the proof defines or supposes is not."""
    judgement = finding.judgement
    if judgement is None or finding.is_a_pass:
        return False
    is_unfounded = judgement.verdict == "assumed" and bool(judgement.reason)
    return finding.alarm is not None or is_unfounded or judgement.verdict not in ("defined", "assumed")
