import pytest
from oddroad.builder import build, load_recipe, recipe_text
from oddroad.builder.words import read_words
from oddroad.core.errors import UserError


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("per_scen=3", "Did you mean 'per_scene'"),
        ("painter.shadwo=0.5", "Did you mean 'painter.shadow'"),
        ("shadow=0.5", "Did you mean 'painter.shadow'"),
        ("source.license=MIT", "Did you mean 'source.licence'"),
        ("placing.min_pixels=many", "placing.min_pixels: Expected `int`"),
        ("painter.shadow=7", "painter.shadow: Expected `float` <= 1"),
        ("placing.camera_height=nan", "placing.camera_height"),
        ("painter.use=pastel", "Did you mean 'paste'"),
        ("painter.use=nowhere:Painter", "No module named 'nowhere'"),
        ("per_scene", "expected KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_written(
    tmp_path, source, objects, setting, message
):
    with pytest.raises(UserError, match=message):
        build(load_recipe("paste", [setting]), tmp_path / "work", source=source, objects=objects)
    assert not (tmp_path / "work").exists()


def test_a_copy_saved_on_windows_is_the_same_recipe(tmp_path):
    path = tmp_path / "paste.toml"
    path.write_text(recipe_text("paste"), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(path) == load_recipe("Paste")


def test_a_recipe_extends_a_built_in_one(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('extends = "paste"\n[painter.heights]\ncone = 0.5\n')
    recipe = load_recipe(path, ["painter.shadow=0", "source.use=folder"])
    assert (recipe.name, recipe.painter["shadow"], recipe.source["use"]) == ("mine", 0, "folder")
    assert recipe.painter["heights"] == {**load_recipe("paste").painter["heights"], "cone": 0.5}


def test_unknown_and_broken_recipes(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'paste'"):
        load_recipe("past")
    (tmp_path / "broken.toml").write_text("a = 1\nb = \n")
    with pytest.raises(UserError, match=r"broken\.toml is not valid TOML.*line 2"):
        load_recipe(tmp_path / "broken.toml")


def test_a_table_may_come_from_another_recipe_or_implementation():
    hybrid, single = load_recipe("lostandfound-hybrid"), load_recipe("nuimages-single")
    assert load_recipe("paste", "painter.use=inpaint").painter == hybrid.painter
    assert load_recipe("paste", "painter.extends=nuimages-single").painter == single.painter
    assert load_recipe("locations-robot").painter == {**single.painter, "words": ["robot"]}


def test_the_papers_80_keywords():
    assert len(read_words("keywords")) == 80


@pytest.mark.parametrize("text", ["deer, cone", '["deer"]', "word;count", "deer\t3"])
def test_a_word_list_that_is_a_table_is_refused(tmp_path, text):
    (tmp_path / "words.txt").write_text(text)
    with pytest.raises(UserError, match="line 1 looks like a list"):
        read_words(str(tmp_path / "words.txt"))


def test_a_word_list_may_lie_beside_its_recipe(tmp_path):
    (tmp_path / "mine.txt").write_text("Deer  # large\n")
    (tmp_path / "mine.toml").write_text('extends = "locations"\npainter.words = "mine.txt"')
    recipe = load_recipe(tmp_path / "mine.toml")
    assert read_words(recipe.painter["words"]) == ["deer"]
    assert recipe.portable().painter["words"] == "mine.txt"


def test_a_changed_recipe_says_so():
    assert load_recipe("lostandfound-hybrid-v2").description.startswith("Version 2")
    fewer, pasted = (load_recipe("locations", f"painter.{it}") for it in ("steps=2", "use=paste"))
    assert fewer.description.startswith("With another painter.steps, after: Hybrids")
    assert (fewer.name, pasted.name) == ("locations", "locations-changed")
