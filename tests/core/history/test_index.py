"""Indexed history: how it begins, follows, answers and ends."""

import json
import re

from core.memory import accounts
from core.store.chat_index import IndexedMessage, PendingRead
from tests.sample_files import picture
from tests.servers.slack import BOT
from tests.stored import rows
from tests.waiting import until

QUESTION = "Which database do we use for the job queue?"


def texts(team):
    return sorted(row.text for row in rows(team.services, IndexedMessage))


async def test_it_is_announced_reads_the_past_and_answers_with_a_citation(team, slack, model):
    root = team.said_earlier("UADA", "CENG", "Which database for the job queue?", days_ago=40)
    team.said_earlier("UBEN", "CENG", "Redis, for now.", days_ago=40, thread=root)
    team.said_earlier("UADA", "CENG", "The job queue moves to the Postgres database.", days_ago=9)
    team.said_earlier("UBEN", "CENG", "Lunch is at noon.", days_ago=5)
    await team.start()
    assert "Redis" not in await team.ask("UBEN", None, QUESTION)
    await team.index("CENG")
    [notice] = [post for post in slack.replies("CENG") if not post.only_for]
    assert "history out" in notice.text
    assert "#eng: 4 messages, up to date" in await team.command("UBEN", None, "history")

    model.queue("Postgres [1][2].")
    prompt = await team.ask(
        "UBEN", "CGENERAL", "What did we decide about the job queue last month?"
    )
    assert re.search(r"Ada \(\w{3} [\d-]{10} [\d:]{5}\): Which database.*\nBen .*Redis", prompt)
    assert "moves to the Postgres" in prompt
    assert "Lunch" not in prompt
    answer = slack.replies("CGENERAL")[0].text
    assert re.search(rf"#eng, Ada, [\d-]+ <\S+/archives/CENG/p{root.replace('.', '')}", answer)
    assert "Redis" in await team.ask("UADA", None, "Who knows about the job queue?")
    assert "Redis" in await team.use_tool("UBEN", None, "search_chat", query="queue", channel="eng")
    recent = await team.use_tool("UBEN", None, "search_chat", query="queue", since="20 days ago")
    assert "Postgres" in recent
    assert "Redis" not in recent


async def test_it_follows_messages_files_edits_and_deletions_but_not_corvid(team, slack):
    await team.start()
    await team.index("CENG")
    root = slack.say("UADA", "CENG", "The queue runs on Zebracorn.")
    slack.say("UBEN", "CENG", "Good.", thread=root)
    slack.alert("CENG", "Disk is full.")
    file = slack.file("runbook.md", b"To drain the queue, run quokkactl drain.")
    shared = slack.say("UBEN", "CENG", "Here.", files=[file])
    await team.ask("UADA", "CENG", "How are you today?")
    await team.embed()
    assert texts(team) == sorted(
        ["The queue runs on Zebracorn.", "Good.", "Disk is full.", "Here.\n[file: runbook.md]"]
    )
    prompt = await team.ask("UBEN", None, "How do I drain the queue? Does it run on something?")
    assert "quokkactl" in prompt
    assert "runbook.md in #eng" in prompt

    slack.edit("CENG", root, text="The queue runs on Postgres.")
    slack.delete("CENG", shared)
    await team.settle()
    assert texts(team) == ["Disk is full.", "Good.", "The queue runs on Postgres."]
    assert not team.is_on_disk("Zebracorn")
    assert not team.is_on_disk("quokkactl")


async def test_a_shared_screenshot_is_read_and_a_photograph_is_passed_over(team, slack):
    await team.start()
    await team.index("CENG")
    shot = slack.file("image.png", picture("The deploy failed with error 7731"), "image/png")
    photo = slack.file("cat.png", picture(""), "image/png")
    shared = slack.say("UBEN", "CENG", "Look.", files=[photo, shot])
    await team.embed()
    assert "error 7731" in await team.ask("UADA", None, "With which error did the deploy fail?")
    slack.delete("CENG", shared)
    await team.settle()
    assert not team.is_on_disk("error 7731")


async def test_what_changed_while_it_was_stopped_is_never_used(team, slack):
    root = team.said_earlier("UADA", "CENG", "Which database for the job queue?", days_ago=90)
    reply = team.said_earlier("UBEN", "CENG", "Zebracorn.", days_ago=90, thread=root)
    alone = team.said_earlier("UBEN", "CENG", "The job queue database is Quokkabase.", days_ago=80)
    await team.start()
    await team.index("CENG")
    await team.stop()
    slack.said["CENG", reply]["text"] = "Postgres."
    del slack.said["CENG", alone]
    team.said_earlier("UADA", "CENG", "Welcome back.")
    await team.start()
    prompt = await team.ask("UADA", None, "Which database do we use for the job queue?")
    assert "Zebracorn" not in prompt and "Quokkabase" not in prompt
    current = ["Postgres.", "Welcome back.", "Which database for the job queue?"]
    await until(lambda: texts(team) == current)
    await until(lambda: not (team.is_on_disk("Zebracorn") or team.is_on_disk("Quokkabase")))


async def test_reading_keeps_to_its_allowance_and_resumes_and_a_search_checks_first(
    team, slack, clock
):
    root = team.said_earlier("UADA", "CENG", "Which database for the job queue?", days_ago=90)
    reply = team.said_earlier("UBEN", "CENG", "Zebracorn.", days_ago=90, thread=root)
    for n in range(40):
        other = team.said_earlier("UADA", "CENG", f"Topic {n}", days_ago=n)
        team.said_earlier("UBEN", "CENG", "Yes.", days_ago=n, thread=other)
    await team.start()
    await team.index("CENG")
    assert len(slack.calls_to("conversations.replies")) < 30
    assert "reading, back to" in await team.command("UBEN", None, "history")
    await team.stop()
    await team.start()
    while rows(team.services, PendingRead):
        await team.do(lambda: clock.advance(seconds=61))
    assert len(texts(team)) == 82

    await team.stop()
    slack.said["CENG", reply]["text"] = "Postgres."
    await team.start()
    await team.embed()
    assert "Zebracorn." in texts(team)
    prompt = await team.ask("UBEN", None, QUESTION)
    assert "Postgres." in prompt
    assert "Zebracorn" not in prompt


async def test_off_erases_the_index_and_the_traces_copies(team, slack):
    slack.say("UADA", "CENG", "The job queue database is Zebracorn.")
    await team.start()
    await team.index("CENG")
    assert "Zebracorn" in await team.ask("UBEN", None, QUESTION)
    assert "Only admins" in await team.command("UBEN", "CENG", "admin history off")
    await team.command("UADA", "CENG", "admin history off")
    assert not team.is_on_disk("Zebracorn")
    await team.index("CENG")
    assert "Zebracorn" in await team.ask("UADA", None, QUESTION)


async def test_a_server_is_indexed_with_its_new_channels_and_without_those_left_out(team, slack):
    slack.say("UADA", "CENG", "In eng.")
    slack.say("UADA", "CHR", "In hr.")
    await team.start()
    await team.command("UADA", "CHR", "admin history off")
    await team.command("UADA", "CENG", "admin server history on")
    slack.add_channel("CNEW", "new", ["UADA"])
    await team.do(lambda: slack.say("UADA", "CNEW", "In new."))
    assert texts(team) == ["In eng.", "In new."]
    assert all(slack.replies(channel) for channel in ("CGENERAL", "CNEW"))
    await team.command("UADA", "CENG", "admin server history off")
    assert texts(team) == []


async def test_old_messages_go_when_their_time_is_up(team, clock):
    for days in (40, 25, 1):
        team.said_earlier("UADA", "CENG", f"{days} days", days_ago=days)
    await team.start(history={"retention_days": 30})
    await team.index("CENG")
    assert texts(team) == ["1 days", "25 days"]
    clock.advance(days=10)
    await team.run_job("align_chat_index")
    assert texts(team) == ["1 days"]


async def test_a_person_can_take_their_messages_out_and_export_or_erase_them(team, slack):
    root = slack.say("UADA", "CENG", "Which queue?")
    slack.say("UBEN", "CENG", "Zebracorn.", thread=root)
    await team.start()
    await team.index("CENG")
    assert "Zebracorn" in json.dumps(await accounts.export(team.services, "slack:UBEN"))
    await team.command("UBEN", None, "history out")
    await team.do(lambda: slack.say("UBEN", "CENG", "Still Zebracorn."))
    assert texts(team) == ["Which queue?"]
    assert not team.is_on_disk("Zebracorn")

    await team.command("UBEN", None, "history in")
    assert len(texts(team)) == 3
    await team.command("UBEN", None, "memory erase confirm")
    await team.stop()
    await team.start()
    assert texts(team) == ["Which queue?"]
    assert not team.is_on_disk("Zebracorn")


async def test_on_discord_it_follows_threads_and_leaves_private_ones_out(guild, discord):
    general = discord.general
    root = discord.say(guild.ada, general, "Which database for the job queue?")
    thread = discord.add_thread(root)
    discord.say(guild.ben, thread, "Postgres.")
    private = discord.add_private_thread(general, guild.ada, discord.bot)
    discord.say(guild.ada, private, "Secret plans.")
    await guild.start()
    await guild.do(lambda: discord.slash(guild.ada, general, "admin", text="server history on"))
    late = discord.say(guild.ben, thread, "With a lock.")
    discord.say(guild.ada, private, "More secrets.")
    await guild.do(lambda: discord.edit(late, "With row locks."))
    await guild.embed()
    assert texts(guild) == ["Postgres.", "Which database for the job queue?", "With row locks."]
    assert "With row locks." in await guild.ask(guild.ben, None, QUESTION)
    await guild.do(lambda: discord.remove_channel(general))
    assert texts(guild) == []


async def test_a_help_desk_uses_solved_posts_only_where_an_admin_lists_the_forum(guild, discord):
    forum, other = (discord.add_channel(name, forum_tags=["Solved"]) for name in ("help", "faq"))
    for answer, tags in (("Unmute the mixer.", ["Solved"]), ("Reinstall everything.", [])):
        post = discord.add_forum_post(guild.ben, forum, "No sound", "There is no sound.", tags)
        discord.say(guild.ada, post.channel, f"For sound: {answer}")
    places = {
        forum.id: {"help_desk": True, "documents": ["docs", forum.id]},
        other.id: {"help_desk": True, "documents": ["docs"]},
    }
    await guild.start(places=places)
    await guild.do(lambda: discord.slash(guild.ada, post.channel, "admin", text="history on"))
    await guild.embed()

    def open_post(where):
        return lambda: discord.add_forum_post(guild.ben, where, "Silence", "Why is there no sound?")

    prompt = await guild.do(open_post(forum))
    assert "Unmute" in prompt
    assert "Reinstall" not in prompt
    assert "Unmute" not in await guild.do(open_post(other))


async def test_a_channel_that_corvid_was_removed_from_is_not_used_and_a_lost_one_is_erased(
    team, slack
):
    slack.say("UADA", "CENG", "The job queue database is Postgres.")
    slack.say("UADA", "CHR", "The job queue database is Zebracorn.")
    await team.start()
    await team.index("CENG", "CHR")
    for channel in ("CENG", "CHR"):
        slack.members[channel].remove(BOT)
    await team.do(lambda: slack.emit({"type": "channel_left", "channel": "CENG"}))
    assert "Postgres" not in await team.ask("UADA", None, QUESTION)
    assert re.search(
        "#eng: 1 messages, waiting.*/invite", await team.command("UBEN", None, "history")
    )
    assert not team.is_on_disk("Zebracorn")

    slack.members["CENG"].add(BOT)
    await team.run_job("check_chat_access")
    assert "Postgres" in await team.ask("UBEN", None, QUESTION)
