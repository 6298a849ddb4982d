"""One policy, evaluated by simulation."""

from askbandit.evaluation.question import Question
from askbandit.evaluation.results import PolicyEvaluation
from askbandit.machine.threads import Progress
from askbandit.model.errors import TooLargeError
from askbandit.policies.policy import Policy


def evaluate_by_simulation(
    question: Question, name: str, policy: Policy, reason: str, progress: Progress
) -> PolicyEvaluation:
    raise TooLargeError(f"{name} cannot be evaluated exactly: {reason}")
