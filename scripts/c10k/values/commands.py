"""A server's command line."""
import re
import shlex

REDIRECT_OR_CHAIN = r"(\d?[<>]|&>).*|[|&]+|.*;|.*(&&|\|\|).*"
SHELL_ONLY_START = r"cd|exec|export|source|[~$(].*"


def command(text: str) -> list[str]:
    """Split as a shell would. What only a shell could carry out is refused."""
    words = shlex.split(text)
    unquoted = re.sub(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""", "_", text).split()
    for index, word in enumerate(unquoted):
        starts_wrongly = index == 0 and re.fullmatch(SHELL_ONLY_START, word)
        if index == 0 and re.match(r"\w+=", word):
            raise ValueError("no shell runs the command, so it cannot start with an assignment. "
                             "Put env in front of it")
        if starts_wrongly or re.fullmatch(REDIRECT_OR_CHAIN, word):
            raise ValueError("no shell runs the command, so a pipe, a redirection, a ; or a cd "
                             "would not work. To get one, write: sh -c 'COMMAND'")
    return words
