"""English words that an answer may use though its evidence does not."""

from core.text.words import stem

# Words that frame or link claims, and claim nothing themselves.
_FRAMING = """
    according accordingly actually add additional additionally address ago ahead almost along
    already alright although always among another answer appear approximately around article ask
    aspect author available away back based become besides brief briefly call cannot case certain
    certainly come conclusion consequently consider context correct course current currently
    definitely describe despite detail different discuss document done due earlier either else
    emphasize equal equivalent especially essentially etc even eventually every exactly example
    expect explain express fact finally find follow following forecast further furthermore general
    generally get give given go good got great hello help hence hey hi highlight however important
    include indeed indicate information instance instead involve itself keep kind know known last
    lastly later lead least less let like likely list look main make many may maybe mean meanwhile
    mention method moment moreover multiple name namely nearly need next note now often oh ok okay
    option otherwise outside overall part particular particularly passage per perhaps please plus
    point possible prefer previously probably process provide question quite rather really reason
    recall recently refer regard relate remember report respectively response result reveal right
    roughly say see seem set several show similar similarly simply since so sometimes sorry source
    specific specifically start state step still subsequently suggest sum summarize summary sure
    take tell text thank therefore thing think though throughout thus time today together total try
    type typically ultimately unfortunately upon use usually various via want way well whereas
    whether within without word work yeah yes yet degree percent cent clock
"""
FRAMING = frozenset(stem(word) for word in _FRAMING.split())

# The stock of paraphrase. One of these is weaker proof of invention than "toothbrush" is.
_GENERAL = """
    ability able above accept access accomplish accurate accuse achieve acknowledge across act
    action activity adapt adequate adjust admit adopt advance advantage advice advise advocate
    affect aftermath against agree aid aim allege allow alter alternative alternatively amid amount
    analysis announce anticipate apparent apply appreciate approach appropriate area argue arise
    assert assess assist associate assume attempt attention attitude attribute avoid aware basic
    begin behind belief believe below beneficial benefit best better between beyond bring broad
    capable careful carry category cause challenge chance change characteristic characterize check
    choice choose circumstance cite claim clarify clear combine comment commit commitment common
    compare complete complex component comprehensive concept concern conclude condition conduct
    confirm connect consequence consist consistent consult consume contain content continue contrast
    contribute controversy convenient cover create critical criticism criticize crucial deal debate
    decide decision decline decrease define demonstrate deny depend design desire despite determine
    develop difference difficult direct discover display distinct diverse effect effective efficient
    effort element emerge emphasis enable encounter encourage end engage enhance enough ensure
    entire environment essential establish estimate evaluate event evidence examine exist experience
    explore extend extensive extent face facilitate factor fail feature feel few focus form former
    foster frequent full function future gain goal gradual grow growth guidance guide guideline
    handle happen hold hope idea ideal identify illustrate immediate impact implement implication
    imply importance improve incident incorporate increase individual influence inform initial
    insight inspire instruction intend interest introduce issue item key lack latest launch leave
    level limit link locate location long maintain major manage manner matter measure meet member
    minimize modify nature necessary negative new news non normal notable number numerous observe
    obtain occasion occur offer ongoing open operate opinion opportunity order origin original other
    outcome outline participate past people perform period permit person personal perspective place
    plan play popular portion pose position positive potential practice praise precise prepare
    presence present prevent primary prior priority problem procedure proceed produce progress
    prominent promote prompt proper propose protect prove public purpose pursue put quality quick
    raise range reach react receive recognize recommend reduce reflect region regular relationship
    relative release relevant rely remain remove repeat represent request require resource respond
    responsible rest return review risk role safe seek select sense separate serious serve share
    significant situation slight solution source spark speak special standard status strategy stress
    strong structure struggle subject substantial success successful sufficient suitable support
    surround system task technique tend term thorough topic toward traditional treat trend turn
    unable unavailable unclear undergo understand unique unnecessary upcoming urge useful utilize
    value variety vary view visit warn wide widespread worry worth write
"""
# And what any reply about the weather adds.
_WEATHER_TALK = """
    bundle chilly coat cold comfortable cool dress grab hot jacket layer lovely mild nice pack
    pleasant sky sunscreen umbrella warm wear weather
"""
GENERAL = frozenset(stem(word) for word in (_GENERAL + _WEATHER_TALK).split())

# Tools abbreviate what answers spell out.
_SAME = """
    km,kilometre,kilometer,kph mi,mile,mph kg,kilogram,kilo lb,lbs,pound,gbp
    mm,millimetre,millimeter metre,meter ft,foot,feet oz,ounce ml,millilitre,milliliter litre,liter
    tsp,teaspoon tbsp,tablespoon minute,mins hr,hour gb,gigabyte,gib mb,megabyte,mib
    cm,centimetre,centimeter usd,dollar eur,euro temp,temperature max,maximum,high min,minimum,low
    precipitation,rain,rainy sun,sunny,clear cloud,cloudy,overcast wind,windy,breeze mother,mum,mom
    father,dad child,kid allergy,allergic favourite,favorite colour,color buy,purchase
    die,death,dead job,occupation live,reside,home,move big,large film,movie vacation,holiday
    employee,staff reminder,schedule
"""
SYNONYMS = {
    stem(word): stem(group.split(",")[0]) for group in _SAME.split() for word in group.split(",")
}
