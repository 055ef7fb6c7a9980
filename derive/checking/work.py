"""The work on one step. It is counted in steps of evaluation, so that no verdict depends on the machine."""

from dataclasses import dataclass

STEPS_FOR_A_NODE = 60  # that take as long as reading one name does
FOR_A_STEP = 45_000  # after which nothing more is begun
FOR_A_CLAIM = 2_000_000  # where the user says that it is one


@dataclass(slots=True)
class Work:
    left: int

    def spend(self, steps: int) -> None:
        self.left -= steps

    @property
    def is_spent(self) -> bool:
        return self.left <= 0
