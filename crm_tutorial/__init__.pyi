from crm_tutorial.agents.q_learning import (
    CounterfactualQLearningAgent as CounterfactualQLearningAgent,
)
from crm_tutorial.agents.q_learning import QLearningAgent as QLearningAgent
from crm_tutorial.composition.compose import all_of as all_of
from crm_tutorial.composition.compose import any_of as any_of
from crm_tutorial.composition.compose import in_order as in_order
from crm_tutorial.composition.compose import repeat as repeat
from crm_tutorial.constraints.counter import with_budget as with_budget
from crm_tutorial.constraints.exact import expected_cost as expected_cost
from crm_tutorial.constraints.exact import solve_constrained as solve_constrained
from crm_tutorial.constraints.exact import (
    within_budget_probability as within_budget_probability,
)
from crm_tutorial.constraints.lagrangian import (
    LagrangianQLearningAgent as LagrangianQLearningAgent,
)
from crm_tutorial.constraints.monitors import Constraint as Constraint
from crm_tutorial.constraints.monitors import CumulativeCost as CumulativeCost
from crm_tutorial.constraints.wrappers import BaseConstraintEnv as BaseConstraintEnv
from crm_tutorial.constraints.wrappers import CumulativeCostEnv as CumulativeCostEnv
from crm_tutorial.exact.potential import machine_potential as machine_potential
from crm_tutorial.exact.solver import evaluate as evaluate
from crm_tutorial.exact.solver import solve as solve
from crm_tutorial.experiments.many import sweep as sweep
from crm_tutorial.experiments.many import train_many as train_many
from crm_tutorial.formats.machine_files import load_machine as load_machine
from crm_tutorial.formats.machine_files import save_machine as save_machine
from crm_tutorial.formats.task_files import read_task_file as read_task_file
from crm_tutorial.formats.task_writer import write_task_file as write_task_file
from crm_tutorial.hierarchy.agent import (
    HierarchicalQLearningAgent as HierarchicalQLearningAgent,
)
from crm_tutorial.machine.compare import Undecided as Undecided
from crm_tutorial.machine.compare import find_difference as find_difference
from crm_tutorial.machine.core import CountingRewardMachine as CountingRewardMachine
from crm_tutorial.machine.core import RewardMachine as RewardMachine
from crm_tutorial.machine.edges import Edge as Edge
from crm_tutorial.machine.errors import MachineError as MachineError
from crm_tutorial.machine.errors import MachineWarning as MachineWarning
from crm_tutorial.machine.labels import LabellingFunction as LabellingFunction
from crm_tutorial.machine.traces import run_trace as run_trace
from crm_tutorial.steps import LabelledStep as LabelledStep
from crm_tutorial.steps import counterfactuals as counterfactuals
from crm_tutorial.worlds.episodes import play as play
from crm_tutorial.worlds.grid import GridWorld as GridWorld
from crm_tutorial.worlds.labelled import LabelledEnv as LabelledEnv
from crm_tutorial.worlds.letter import LetterWorld as LetterWorld
from crm_tutorial.worlds.letter import (
    LetterWorldCountingRewardMachine as LetterWorldCountingRewardMachine,
)
from crm_tutorial.worlds.letter import (
    LetterWorldCrossProduct as LetterWorldCrossProduct,
)
from crm_tutorial.worlds.letter import (
    LetterWorldLabellingFunction as LetterWorldLabellingFunction,
)
from crm_tutorial.worlds.letter import RoundTripMachine as RoundTripMachine
from crm_tutorial.worlds.letter import Symbol as Symbol
from crm_tutorial.worlds.office import OfficeEvent as OfficeEvent
from crm_tutorial.worlds.office import OfficeMachine as OfficeMachine
from crm_tutorial.worlds.office import OfficeWorld as OfficeWorld
from crm_tutorial.worlds.product import CrossProduct as CrossProduct
