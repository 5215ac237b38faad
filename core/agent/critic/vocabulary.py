"""English words that an answer may use though its evidence does not."""

from core.search.words import stem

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
