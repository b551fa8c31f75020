"""Answers for cloud-init and its libraries: a JSON list of inputs in, a list of results out.

The argument names the question. A result is null where the input is refused.
"""

import json
import logging
import sys

import yaml
from cloudinit import user_data, util
from cloudinit.config import schema
from cloudinit.handlers import jinja_template


def tree(node):
    """Scalars stay text, as they do in Firstlight."""
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.encode("utf-16", "surrogatepass").decode("utf-16")
    if isinstance(node, yaml.SequenceNode):
        return [tree(item) for item in node.value]
    yaml.SafeLoader("").flatten_mapping(node)
    keys = [tree(key) for key, _ in node.value]
    return {"null" if key is None else key: tree(value) for key, (_, value) in zip(keys, node.value)}


def document(text):
    yaml.safe_load(text)
    node = yaml.compose(text, yaml.SafeLoader)
    return [None if node is None else tree(node)]


def template(job):
    variables = {"ds": {"meta_data": job["meta_data"]}}
    return jinja_template.render_jinja_payload("## template: jinja\n" + job["source"], "", variables)


def message(text):
    parts = [part for part in user_data.convert_string(text).walk() if not part.is_multipart()]
    return [util.decode_binary(util.fully_decoded_payload(part)) for part in parts]


def is_valid(text):
    try:
        schema.validate_cloudconfig_schema(yaml.safe_load(text), strict=True, log_deprecations=False)
    except schema.SchemaValidationError as error:
        return not error.has_errors()
    return True


def answer(question, given):
    try:
        return question(given)
    except Exception:
        return None


logging.disable()
question = {it.__name__: it for it in (document, template, message, is_valid)}[sys.argv[1]]
json.dump([answer(question, given) for given in json.load(sys.stdin)], sys.stdout)
