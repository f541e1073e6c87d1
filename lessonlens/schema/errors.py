"""A user's mistake and a model's are different exceptions."""

from pydantic import ValidationError


class InputError(Exception):
    """Bad input or usage. The message is one line that names the cause and, where there is one, the way out."""


class ModelError(Exception):
    """A model could not be fetched or reached."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
