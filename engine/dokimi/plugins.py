"""All that a plugin's author needs, under names that stay when the engine's own modules move."""

from dokimi.core.cell import Asker, Cell
from dokimi.core.chat import Reply, Request, Tool, ToolCall, Usage
from dokimi.core.context import Context, Skill
from dokimi.core.contracts import Arm, Estimate, Harness, Judge, Model, Screening, Suite
from dokimi.core.errors import BadInput, Failure, Halt, Lost, Transient
from dokimi.core.executor import Executor, Machines
from dokimi.core.files import File, read_text
from dokimi.core.item import AnswerKey, Checks, Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.resources import shared
from dokimi.core.result import Figure, Result, Table
from dokimi.core.stage import Stage, in_workspace
from dokimi.core.structured import Shape, ask_for
from dokimi.core.workspace import Environment, Job, Output, Sandbox, Secrets, Workspace

__all__ = [
    "AnswerKey",
    "Arm",
    "Asker",
    "Attempt",
    "BadInput",
    "Cell",
    "Checks",
    "ContentPath",
    "Context",
    "Environment",
    "Estimate",
    "Executor",
    "Failure",
    "Figure",
    "File",
    "Grade",
    "Halt",
    "Harness",
    "Item",
    "Job",
    "Judge",
    "Lost",
    "Machines",
    "Model",
    "Outline",
    "Output",
    "Record",
    "Reply",
    "Request",
    "Result",
    "Sandbox",
    "Screening",
    "Secrets",
    "Shape",
    "Skill",
    "Stage",
    "Suite",
    "Table",
    "Tool",
    "ToolCall",
    "Transient",
    "Usage",
    "Workspace",
    "ask_for",
    "in_workspace",
    "read_text",
    "shared",
]
