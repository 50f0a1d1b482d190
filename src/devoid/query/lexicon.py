"""Every word list that the parser uses. In an entry of several words, `_` stands for the space."""


def _set(entries: str) -> frozenset[str]:
    return frozenset(entry.replace("_", " ") for entry in entries.split())


def _pairs(entries: str) -> dict[str, str]:
    return dict(entry.split(":") for entry in _set(entries))


# Cues

NOT = _set("not n't never no_longer no_way anywhere_but")
NO = _set("no neither zero none_of not_a_single not_one not_any no_more hardly_any barely_any scarcely_any")
WITHOUT = _set("without w/o sans minus with_out")
LACKING = _set("""lack lacks lacked lacking lack_of lacking_in missing misses absence_of devoid_of empty_of
    free_of free_from void_of bereft_of clear_of barren_of deprived_of stripped_of absent_of rid_of""")
EXCEPT = _set("""except except_for excepting excluding exclude excludes omit omits omitting leave_out
    leaves_out leaving_out filter_out rather_than instead_of other_than apart_from aside_from as_opposed_to
    avoid avoids anything_but everything_but with_the_exception_of""")
# These follow what they negate.
ABSENT = _set("absent nowhere excluded omitted left_out nonexistent non-existent out_of_sight out_of_view")
# Negative pronouns, and the words that "not" or "without" turn into them.
NOBODY = _pairs("nobody:person no_one:person noone:person no-one:person not_a_soul:person nothing:object")
ANYBODY = _pairs("""anybody:person anyone:person somebody:person someone:person anything:object
    something:object anyone_else:person anything_else:object""")
UNPEOPLED = _pairs("""unoccupied:person unmanned:person unattended:person deserted:people uninhabited:people
    unpopulated:people unpeopled:people""")
# What a bare part of the body lacks. They are looked up without their hyphens.
BARE = _pairs("""bareheaded:headwear barefoot:footwear barefooted:footwear barehanded:gloves barechested:shirt
    topless:shirt cleanshaven:beard""")
# A cue only as the second of two: "no shortage of".
SHORTAGE = _set("shortage_of dearth_of")
MINUS = "-−–"
# in-, dis- and ab- begin too many other words to be split by rule.
PREFIXED = _pairs("""incomplete:in inactive:in inedible:in informal:in invisible:in inorganic:in
    inattentive:in inanimate:in inaccessible:in insecure:in inoperative:in indistinct:in infertile:in
    imperfect:im immature:im immobile:im impure:im imbalanced:im impatient:im impolite:im illegible:il
    illegal:il irregular:ir disconnected:dis disassembled:dis disorganized:dis disorganised:dis disordered:dis
    dissimilar:dis disengaged:dis disinterested:dis displeased:dis dissatisfied:dis disarmed:dis
    dismounted:dis discontinuous:dis abnormal:ab asymmetric:a asymmetrical:a atypical:a""")
# These carry an affix, but name a kind of thing or say nothing that a photo could show.
NOT_NEGATIVE = _set("""stainless wireless cordless endless homeless countless regardless nevertheless
    nonetheless unless bless timeless priceless breathless speechless restless reckless careless useless
    harmless helpless hopeless fearless flawless seamless spotless effortless relentless ruthless tireless
    boundless limitless bottomless needless doubtless mindless pointless senseless worthless ageless selfless
    weightless listless lifeless motionless mirrorless contactless paperless aimless clueless sleepless
    shameless nameless hands-free duty-free toll-free care-free tax-free stress-free hassle-free royalty-free
    united unidentified unknown unusual unexpected unspecified unnamed unseen unlimited unprecedented
    unparalleled unleaded unbelievable uncanny uneasy unwanted unloaded unearthed unveiled unfurled unfazed
    non-stop nonstop non-stick nonstick non-profit nonprofit non-fiction nonfiction""")
# Phrases that hold a cue and exclude nothing.
ONLY = _set("""not_only not_just not_merely not_simply nothing_but nothing_except nothing_other_than
    none_other_than nothing_more_than nothing_less_than nothing_short_of no_less_than no_fewer_than
    no_more_than not_more_than not_less_than no_doubt without_a_doubt without_doubt last_but_not_least
    not_to_mention believe_it_or_not without_fail""")
IDIOMS = _set("""no_man's_land no_mans_land forget_me_not middle_of_nowhere no_matter whether_or_not or_not
    may_or_may_not why_not not_far not_too_far not_so_far not_very_far not_long not_unlike no_wonder if_not
    like_no_other second_to_none like_there's_no_tomorrow without_a_care point_of_no_return no_end
    hear_no_evil see_no_evil speak_no_evil missing_out missing_each_other went_missing gone_missing
    can't_help_but can't_wait free_throw free_kick free_fall free_range free_standing free_style free_time
    free_climbing free_hand free_hugs zero_gravity ground_zero sub_zero below_zero sans_serif minus_sign
    out_of_nowhere all_or_nothing now_or_never never_ending doctors_without_borders with_or_without no_idea
    no_clue take_no_notice""")
# "A no entry sign", "a sign that says no dogs".
SIGNS = _set("sign signs signage zone zones notice symbol poster sticker tape area")
FORBIDDEN = _set("""parking smoking entry exit trespassing swimming diving fishing stopping standing turn
    u-turn passing overtaking loitering littering dumping camping hunting vacancy fly left right enter disturb
    cross touch walk""")
SAYING = _set("""says say saying said reads reading read stating states proclaiming labeled labelled titled
    captioned words text""")

# Slips and shorthand

# A word one slip away from one of these is read as it, unless it is a real word.
LONG_CUES = _set("without except excluding exclude nobody nothing neither missing lacking")
MISSPELT = _pairs("""withought:without witought:without whitout:without wihout:without wthot:without
    wo:without wout:without nto:not nott:not noo:no nno:no""")
SHORTHAND = _pairs("pls:please plz:please thanks:please thx:please ppl:people peeps:people")

# Counts

CARDINALS = tuple("one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
# After a number, these make it no count of things: "one way", "two years old", "one of them".
NOT_COUNTED = _set("""way piece story storey year years month months day days hour hours minutes inch inches
    foot metres meters miles litre liter degrees percent dollars pm am o of another is that who with in on
    and or""")
NOT_COUNTING = _set("no not number no. route gate platform size the this that which each every")
PAIRED = _set("scissors binoculars headphones skis socks earrings tongs pliers chopsticks sneakers sandals")

# What "empty" denies of a thing. Of anything else it denies people.

ROADS = _set("""street road highway motorway freeway lane alley avenue bridge intersection lot garage driveway
    tunnel park""")
SEATS = _set("chair seat bench sofa couch bed stool swing hammock armchair wheelchair saddle throne stroller")
FILLINGS = {
    "liquid": _set("glass cup mug bottle jug pitcher bathtub bath"),
    "food": _set("plate bowl dish pan pot tray fridge refrigerator lunchbox"),
    "flowers": _set("vase"),
    "things": _set("""shelf bookshelf bookcase box basket bag jar bucket drawer cupboard cabinet closet
        wardrobe cart trolley crate suitcase bin can container table desk counter rack"""),
    "clouds": _set("sky"),
}

# Facts of the file

_MONTHS = "january february march april may june july august september october november december"
MONTHS = tuple(_MONTHS.split())
CAMERAS = _set("""iphone ipad pixel galaxy samsung canon nikon sony fuji fujifilm olympus pentax panasonic
    leica kodak ricoh sanyo casio hasselblad gopro dji huawei xiaomi oneplus motorola nokia""")
CAMERA_LINES = _set("pro max mini plus ultra eos powershot coolpix lumix mark")
# Other names of places, with the gazetteer's.
PLACE_NAMES = _pairs("""usa:united_states us:united_states america:united_states uk:united_kingdom
    britain:united_kingdom great_britain:united_kingdom holland:netherlands new_york_city:new_york
    nyc:new_york uae:united_arab_emirates""")
WITH_THE = _set(
    "usa us uk uae netherlands philippines bahamas maldives seychelles united_states united_kingdom"
)
AFTER_A_PLACE = _set("""in on at from with without and or but not no except during before after since until
    between last this that taken only near by is are please""")

# Other languages

# A text with one of these is English.
ONLY_ENGLISH = _set("""the with without and that who which are not but nobody wearing holding from this
    there his her their its except""")
# Words of the other languages' tables that say nothing, since they are common in English.
ENGLISH_FUNCTION_WORDS = _set("a an as no in on of is am i o u do")
# Cues and words for people in other languages that English has too.
ENGLISH_TOO = _set("sin pas personas")
FOREIGN_WITHOUT = _set("sin sem sans senza ohne zonder bez без")
FOREIGN_OR = _set("o ou oder of lub albo или veya または 또는 或 或者")

# Frame words

PICTURES = _set("""image images photo photos picture pictures photograph photographs pic pics shot shots
    snapshot snapshots scene scenes frame video videos clip clips footage content""")
# Before a word for pictures, these name a thing that a photo can show: "no framed photos".
KINDS_OF_PICTURE = _set("family wall picture photo window bed door paper hair")
SURROUNDINGS = _set("sight view vicinity surroundings evidence")
# Frame words only after a negation: "no cars in the background".
WHEREABOUTS = _set("""background foreground distance area environment setting space proximity site around
    nearby anywhere here there at_all whatsoever either else involved available allowed close_by""")
PICTURE_ADJECTIVES = _set("surrounding immediate entire whole given particular current same nearby visible")
CONTAIN = _set("""show feature include contain depict display showcase capture portray present highlight
    reveal illustrate exhibit have consist comprise involve""")
SHOW = CONTAIN | _set("offer focus see find spot expect want need")
PRESENT = _set("""present visible shown included featured depicted pictured seen found displayed showcased
    captured portrayed highlighted represented observed spotted detected evident apparent noticeable
    discernible observable contained illustrated identified on_display on_full_display in_attendance""")
APPEAR = _set("""appear appears exist exists show_up shows_up make_an_appearance makes_an_appearance
    take_center_stage takes_center_stage take_centre_stage takes_centre_stage""")
REQUESTS = _set("""show_me show_us find_me get_me give_me search_for look_for looking_for i_want i_need
    i'd_like i_would_like i'm_looking_for i_am_looking_for can_you could_you note_that notice_that
    observe_that i_want_to_see let_me_see like_this_one like_this_photo like_this_picture
    like_this_image more_like_this similar_to_this_one""")
# Requests only before a determiner or a picture word: "show dogs" may be dogs of a show.
COMMANDS = _set("show find search get list display detect locate select note notice observe see")
ASIDES = _set("""notably noticeably conspicuously prominently clearly however instead also both please only
    just definitely certainly interestingly surprisingly unfortunately curiously strangely evidently
    apparently meanwhile additionally indeed actually simply merely absolutely preferably ideally""")
# "No sign of a car" is about the car.
PARTITIVES = _set("""sign_of signs_of trace_of traces_of evidence_of hint_of indication_of presence_of
    sight_of sort_of kind_of kinds_of type_of types_of form_of pair_of lot_of lots_of instance_of instances_of
    mention_of glimpse_of
    depiction_of focus_on""")

GROUPS = _set("group crowd herd flock bunch couple set row line pile stack team number")

# Function words

ARTICLES = _set("a an the")
DETERMINERS = ARTICLES | _set("""this these those some any each every all another other my your his her its
    our their either""")
NUMBERS = _set("""one two three four five six seven eight nine ten eleven twelve several many few much
    multiple numerous single""")
PRONOUNS = _set(
    "i you he she it we they me him them us itself himself herself themselves each_other there here"
)
RELATIVES = _set("who that which whom whose")
BE = _set("is are was were be been being am 're 'm remains remain seems seem")
AUXILIARIES = _set("do does did can could will would should must may might 'll 'd")
HAVE = _set("has have had having 've")
AND = _set("and & + plus as_well_as")
OR = _set("or nor / and/or")
TOGETHER = _set("alongside along_with together_with accompanied_by in_addition_to")
CLAUSE_OPENERS = _set("""but yet while whilst whereas although though even_though where when as because since
    if unless until then despite""")
ON = _set("on in at inside on_top_of atop upon onto inside_of within aboard")
PREPOSITIONS = (
    ON
    | TOGETHER
    | _set("""with w/ of to from by for into over under underneath beneath below above behind beside besides
    between among amid amidst near next_to close_to closest_to in_front_of across along against around through
    throughout toward towards past beyond outside outside_of out_of off up down out during after before about
    like away_from far_from adjacent_to opposite full_of to_the_left_of to_the_right_of left_of""")
)
ADVERBS = _set("""very too so quite rather even really yet still always ever almost more most less well away
    together again now anymore often sometimes somewhat alone anywhere nearby else either""")
DEGREES = _set("very too so light dark bright pale deep dull")
CONTRACTED = _pairs("""is:is are:are was:was were:were do:do does:does did:did has:has have:have had:had
    ca:can wo:will could:could would:would should:should must:must ai:is""")

# Open classes

COLOURS = _set("""red orange yellow green blue purple pink brown black white grey gray beige tan gold golden
    silver violet maroon navy teal turquoise blond blonde black_and_white""")
# These describe the picture and not a thing in it.
STYLES = _set("""blurry blurred black_and_white black_&_white black-and-white b&w b/w monochrome grayscale
    greyscale sepia grainy noisy pixelated overexposed underexposed out_of_focus in_focus low_quality
    high_quality low_resolution close-up close_up closeup cropped indoors outdoors ai-generated ai_generated
    animated photorealistic realistic edited photoshopped watermarked upside_down washed_out backlit""")
# These do so unless a noun claims them.
MOODS = _set("dark bright sharp fuzzy colorful colourful color colour indoor outdoor vintage aerial")
MEDIA = _set("""cartoon cartoons drawing drawings illustration illustrations sketch sketches screenshot
    screenshots render renders rendering anime clipart clip_art meme memes selfie selfies""")
ADJECTIVES = (
    COLOURS
    | STYLES
    | MOODS
    | _set("""big small large little tiny huge giant tall short long wide narrow thick thin fat skinny slim
    heavy light high low deep shallow round square flat straight curly old young new modern ancient antique
    elderly adult open shut empty full whole complete clean dirty wet dry hot cold warm cool fresh ripe raw
    rotten soft hard smooth rough shiny dull pale clear cloudy sunny rainy snowy foggy windy busy quiet calm
    happy sad angry asleep awake alive dead bald hairy furry fluffy wooden plastic metal metallic leather
    transparent plain fancy pretty beautiful cute ugly messy tidy neat rusty dusty muddy sandy grassy rocky
    leafy upright vertical horizontal normal regular real fake wild safe healthy sick naked bare barefoot male
    female bigger smaller larger taller shorter older younger biggest smallest largest tallest stable steady
    equal formal active ready loose tight intact vacant friendly lonely lovely woolly electric alcoholic
    natural urban rural symmetrical symmetric comfortable attentive visible spicy sweet airborne notable
    noticeable conspicuous distinct total crowded closest nearest extra""")
)
# Adjectives that are nouns unless a noun follows or "is" goes before.
NOUN_LIKE = _set("orange light square plastic metal leather gold silver adult color colour male female sweet")
# Verbs whose forms are seldom nouns, then verbs whose forms often are.
PLAIN_VERBS = _set("""sit stand hold wear carry eat lie lay look walk run go come get give take make put see
    speak sing read write sleep smile blink laugh jump climb swim throw catch pull push reach lean kneel
    gather wait perform prepare enjoy pose gaze stare graze hang include contain depict portray appear exist
    seem try attempt bring chase follow lead sell buy serve tell say talk listen bend crouch ride play sail
    cut hit use touch chew bark grow pour await receive enter know understand expect want need find consist
    comprise involve illustrate reveal showcase capture wander stroll hover soar shine cry kiss hug feed
    operate examine observe celebrate hide belong fit teach learn meet pass think""")
VERBS = PLAIN_VERBS | _set("""fly drink cook work rest watch face drive park stop cross surf ski skate dance
    swing kick point paint wash brush cover fill move turn show feature display present highlight exhibit
    offer focus spot travel race roll slide fall float land wave help check fix build clean open close share
    pick lift blow bite lick sniff smoke type text shop fish line block match notice like leave flow stick
    light skateboard snowboard hike bat pitch stretch practice study peel slice break smell shoot set""")
PARTICIPLES = _set("""worn held made lit cut shut broken eaten taken seen shown ridden driven drawn written
    hidden frozen fallen torn built bent burnt hung hit thrown caught kept left done grown shaven sewn woven
    bitten blown found stuck sold spent known sat stood bound tied used fed""") - {"left"}
NOT_PARTICIPLES = _set("speed breed steed tweed seaweed hundred moped bobsled flatbed shred sacred naked")
ING_NOUNS = _set("""building ceiling clothing painting drawing thing king ring string spring wing swing sling
    morning evening wedding railing awning icing frosting topping dressing pudding dumpling earring lightning
    bedding siding duckling seedling sibling stocking legging lighting dining parking living lettering marking
    packaging seasoning stuffing filling scaffolding piercing viking landing crossing opening setting housing
    fencing flooring plumbing wiring piping padding branding rendering carving clearing bling anything
    something everything nothing during""")
LY_NOUNS = _set(
    "family butterfly dragonfly firefly lily jelly belly trolly rally assembly supply italy holly dolly"
)
WEAR = _set("wear worn dressed clad sporting")
HOLD = _set("hold carry grip clutch grasp")
# With these a verb says where its subject is.
POSTURES = _set("sit stand lie lay rest lean sleep perch seated parked placed perched located hang walk")
CONTACT = _set("ride touch use pull push drive occupy")
CLOTHES = _set("""shirt t-shirt tshirt top jacket coat suit dress skirt pants trousers jeans shorts sweater
    hoodie uniform vest hat cap helmet mask glasses sunglasses goggles gloves boots shoes scarf tie apron
    costume jersey clothes clothing gear wetsuit swimsuit bikini robe gown overalls blouse sweatshirt
    outfit""")
HANDS = _set("hand hands arms")
BODY = _set("head heads face faces feet foot neck body wrist eyes")
SIDES = _set("left right top bottom middle center centre front back side corner background foreground")
PEOPLE = _set("""person people man men woman women boy girl child children kid baby toddler teen teenager
    adult guy lady ladies gentleman male female human worker rider player driver cyclist biker skier surfer
    pedestrian passenger student chef doctor nurse officer soldier friend couple mother father bride groom
    tourist customer employee athlete runner climber swimmer skater visitor someone somebody anyone
    everyone""")
PLURALS = _set("people men women children feet teeth mice geese sheep cattle police skis taxis menus bikinis")
MASS = _set("""water snow rain sand grass hair food text milk sugar salt ice smoke fog traffic furniture
    equipment gear clothing luggage makeup jewelry jewellery cheese meat sauce bread butter cream foam coffee
    underwear
    tea wine beer juice rice paint dirt mud dust rust light sunlight foliage fur skin money music writing
    lettering frosting icing graffiti trash litter damage ham bacon chocolate protection silverware fruit
    ketchup""")
# Names whose first word looks like a property or a verb, and pairs that are one thing.
COMPOUNDS = _set("""hot_dog hot_tub hot_chocolate hot_air_balloon high_chair high_heel high_five high_school
    remote_control light_bulb light_switch orange_juice green_bean green_onion sweet_potato soft_drink
    hard_hat hard_drive flat_screen blue_jay black_bear polar_bear red_panda bald_eagle golden_retriever
    white_house golden_gate new_york full_moon wet_suit dry_erase potted_plant stuffed_animal stuffed_toy
    mashed_potato mashed_potatoes whipped_cream stained_glass barbed_wire scrambled_egg cutting_board
    chopping_board frying_pan swimming_pool swimming_cap sleeping_bag running_shoe walking_stick
    washing_machine sewing_machine vending_machine shopping_cart shopping_bag shopping_mall steering_wheel
    rocking_chair fishing_rod fishing_boat bathing_suit watering_can rolling_pin ironing_board baking_sheet
    reading_glasses drinking_fountain waiting_room boxing_glove hiking_boot climbing_gear playing_card
    wrapping_paper serving_tray mixing_bowl measuring_cup folding_chair training_wheel warning_sign
    swimming_trunks trash_can garbage_can tin_can soda_can salt_and_pepper fish_and_chips mac_and_cheese
    macaroni_and_cheese bed_and_breakfast peanut_butter_and_jelly rock_and_roll track_and_field gin_and_tonic
    hide_and_seek drive_through check_in take_off pick_up_truck""")
