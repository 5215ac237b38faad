from hypothesis import given, settings
from hypothesis import strategies as st

from core.types.audience import TEAM, channel_audience, scope_for
from core.types.messages import Place, Sender

channels = st.builds(
    Place,
    platform=st.just("slack"),
    kind=st.just("channel"),
    space=st.sampled_from(["T1", "T2"]),
    channel=st.sampled_from("abcd"),
    visibility=st.sampled_from(["open", "private", "shared"]),
)
ANA = Sender(platform="slack", user_id="ana")


@settings(derandomize=True)
@given(st.lists(channels, min_size=1, unique_by=lambda place: place.channel))
def test_a_channel_admits_only_what_its_readers_could_read(places):
    here, *others = places
    scope = scope_for(ANA, here, others=others)
    assert scope.admits("slack:ana", channel_audience(here))
    assert not scope.admits("slack:bo", channel_audience(here), shared=True)
    assert not scope.admits("slack:ana", "dm:slack:ana")
    is_inside = here.visibility != "shared"
    assert scope.admits("slack:ana", "dm:slack:ana", shared=True) == is_inside
    assert scope.admits_document(TEAM) == is_inside
    for other in others:
        expected = is_inside and other.visibility == "open" and other.space == here.space
        assert scope.admits("slack:ana", channel_audience(other)) == expected
        assert scope.admits_document(channel_audience(other)) == expected
