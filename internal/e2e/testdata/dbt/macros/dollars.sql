{% macro dollars(cents) %}({{ cents }} * 0.01){% endmacro %}
