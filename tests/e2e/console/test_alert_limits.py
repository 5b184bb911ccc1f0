from tests.support.consoles import Visitor


def test_a_connection_may_have_50_rules(empty_api):
    visitor, rule = Visitor(empty_api.url), {"connection": "local", "metric": "reachable"}
    *made, refused = (visitor.post("/alerts/save", name=f"Rule {number}", **rule) for number in range(51))
    assert all(answer.status < 400 for answer in made)
    assert "has 50 alert rules, which is the limit" in refused.text
