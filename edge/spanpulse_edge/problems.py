"""What is wrong just now, for the heartbeat and the log."""

import logging

log = logging.getLogger(__name__)


class Problems:
    """One sentence for each subject. It is logged when it comes or changes, not each time that it recurs."""

    def __init__(self) -> None:
        self._sentences: dict[str, str] = {}

    def report(self, subject: str, sentence: str, unexpected: BaseException | None = None) -> None:
        if self._sentences.get(subject) != sentence:
            log.warning("%s", sentence, exc_info=unexpected)
        self._sentences[subject] = sentence

    def clear(self, subject: str) -> None:
        if self._sentences.pop(subject, None):
            log.info("The %s is working again.", subject)

    def about(self, subject: str) -> str:
        return self._sentences.get(subject, "")

    def current(self) -> tuple[str, ...]:
        return tuple(self._sentences.copy().values())
