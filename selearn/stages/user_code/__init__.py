"""Users' own parts of a trial: finding one, telling when its code has changed, and sending it to workers."""

from selearn.stages.user_code.modules import forgetting_local_imports
from selearn.stages.user_code.part import CannotSend, Part, PartError
from selearn.stages.user_code.resolving import CannotLoad, find_member, reload_user_files, resolve_part

__all__ = [
    "CannotLoad",
    "CannotSend",
    "Part",
    "PartError",
    "find_member",
    "forgetting_local_imports",
    "reload_user_files",
    "resolve_part",
]
