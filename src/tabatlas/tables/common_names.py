"""Common given names and surnames of many countries, in lower case and without accents.

They need only cover a fair share of any list of people. Those that are more often plain words or places are left out.
"""

from tabatlas.tables.names import word_set

GIVEN_NAMES = word_set(
    """
    aaron abdul abigail ada adam adrian agnes ahmad ahmed aisha akira alan albert alberto alejandro alex alexander
    alexandra alfred ali alice alicia amanda amelia amina amir amit amy ana anders andre andrea andreas andrew angela
    anil anita ann anna anne anthony antoine antonio arjun arthur ashley ava barbara beatriz ben benjamin bernard beth
    betty bill bob brandon brenda brian bruce bruno camille carl carla carlos carmen carol caroline catherine charles
    charlie chen chiara chloe chris christian christina christine christopher claire clara claudia cynthia dan daniel
    daniela dave david deborah deepak dennis diana diane diego dmitri donald donna dorothy douglas edward elena eli
    elias elizabeth ella ellen emil emily emma eric erik erin ethan eva eve evelyn farah fatima felix fernando finn
    fiona francesca francesco francisco francois frank fred gabriel gary george giovanni giulia giuseppe grace greg
    gregory greta hana hannah hans harold harry hassan heather helen helga henry hiroshi hugo hussein ian ibrahim igor
    ines ingrid irene irina isaac isabel isabella ivan jack jacob jacques james jan jane janet jason javier jean jeff
    jeffrey jennifer jeremy jessica jim jing joan joao joe johann johannes john jonas jonathan jorge jose joseph joshua
    joyce juan judith judy julia julian julie jun jurgen justin karen karl kate katharina katherine kathleen keith
    kelly kenji kenneth kevin khalid kimberly klaus kofi kwame kyle larry lars laura lauren layla lea leah leila lena
    leo leon liam linda lisa louis louise luca lucas lucia lucy luis lukas luke manuel marc marco margaret maria marie
    mario mark marta martha martin mary mateo matteo matthew max maya megan mehmet mei melissa mia michael michel
    michelle miguel mike min ming mohamed mohammad mohammed monica monika muhammad mustafa nadia nancy natalia natalie
    nathan neha nicholas nicolas nicole nina noah nora olga oliver olivia omar oscar pablo pamela paolo patricia
    patrick paul paula pedro peter petra philip philippe pierre piotr pooja priya rachel rafael rahul raj rajesh ralph
    ravi raymond rebecca ricardo richard rita robert roberto roger ronald rosa ruth ryan sabine sakura sam samantha
    samuel sandra sanjay sara sarah scott sean sebastian sergei sergio sharon shirley silvia simon sofia sophia sophie
    stefan stephanie stephen steve steven sunil susan sven tanya tara teresa thomas tim timothy tina tom tomas tony
    tyler uma ursula valentina vera victor vikram vincent vladimir walter wei wendy william wolfgang xavier xin yan
    yuki yusuf zainab zara zoe
    """
)

SURNAMES = word_set(
    """
    adams ali allen alvarez anderson andersson bailey baker bauer becker bennett bernard bianchi brooks brown campbell
    carter chang chavez chen choi clark cohen collins cooper costa cruz das davies davis diaz doe dubois dupont edwards
    evans fernandez ferreira fischer flores foster garcia gomez gonzalez gupta gutierrez haddad hansen harris hernandez
    hoffmann huang hughes ito ivanov jackson jansen jensen johansson johnson jones kaya kelly khan kim kowalski kumar
    larsen lee lewis li lin liu lopez martin martinez mendoza mensah meyer miller mitchell moore morales moreau morgan
    morris mueller muller murphy myers nakamura nelson nguyen nielsen novak nowak okafor oliveira olsen ortiz parker
    patel pereira perez peterson petrov phillips ramirez ramos reyes richardson rivera roberts robinson rodriguez
    rogers rossi ruiz russo sanchez santos sato schmidt schneider schulz shah sharma silva singh smith stewart
    sullivan suzuki takahashi tanaka taylor thompson torres tran turner wagner walker wang watanabe watson weber
    williams wilson wong wright wu yamamoto yang yilmaz zhang zhao zhou
    """
)
