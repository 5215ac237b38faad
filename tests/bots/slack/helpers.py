from tests.servers.llm import prompt_text
from tests.waiting import until


async def answer(slack, channel, thread=None, nth=1):
    """Wait for the nth finished answer in a place: the one that has its buttons."""

    def finished():
        return [post for post in slack.replies(channel, thread) if "Why?" in post.buttons][
            nth - 1 :
        ]

    return (await until(finished))[0]


async def settle(slack):
    """Wait until Corvid has taken in all that was sent."""
    await until(slack.all_acked)


def last_prompt(model):
    return prompt_text(model.chat_requests[-1])
