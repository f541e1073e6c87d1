"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from lessonlens.schema.errors import InputError
from lessonlens.web.imports import Imports
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.conversation import Conversation


def _lens(request: Request) -> LessonLens:
    lens: LessonLens = request.app.state.lens
    return lens


def _imports(request: Request) -> Imports:
    imports: Imports = request.app.state.imports
    return imports


Lens = Annotated[LessonLens, Depends(_lens)]
Uploads = Annotated[Imports, Depends(_imports)]
LessonId = Annotated[str, Query(alias="id", description="The lesson's id", max_length=300)]
ClassName = Annotated[str | None, Query(alias="class", max_length=100)]


def _conversation(lens: Lens, lesson: str | None = None, class_name: ClassName = None) -> Conversation:
    if lesson and class_name:
        raise InputError("give a lesson or a class, not both")
    return Conversation(lens, lesson or None, class_name or None)


Chat = Annotated[Conversation, Depends(_conversation)]
