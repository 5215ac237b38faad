"""Documents and corrections in chat, through the real discord.py and the whole core."""

from tests.sample_files import word
from tests.servers.discord import File


async def test_an_attached_document_is_cited_and_an_admin_corrects_by_replying(
    discord, start, model, ada, bob
):
    await start(access={"admins": [f"discord:{ada.id}"]})
    await discord.until(lambda: discord.ready)
    policy = File("policy.docx", word("# Refunds", "Refunds are paid within 30 days."))
    text, attachment = (option["name"] for option in discord.commands["docs"]["options"])
    adding = discord.slash(bob, discord.general, "docs", **{text: "add", attachment: policy})
    await discord.until(lambda: [r for r in adding.replies if "Added policy.docx." in r.text])

    model.fallback = "Refunds are paid within 30 days."
    discord.mention(bob, discord.general, "when are refunds paid?")
    answer = await discord.answer(discord.general)
    assert "Source: [1] policy.docx, “Refunds”" in answer.text.replace("\\", "")

    discord.say(ada, discord.general, "correct: Within 14 days.", reply_to=answer)
    await discord.until(lambda: answer.text.startswith("Within 14 days"))
    assert "Corrected by an admin" in answer.text and "policy.docx" not in answer.text
