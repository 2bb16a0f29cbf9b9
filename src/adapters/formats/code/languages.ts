export interface CodeLanguage {
  grammar: string;
  /** The kinds of node that spell a name. Each is a use, unless the query says that it is being declared. */
  names: string[];
  /**
   * Captures each `@definition` with its `@name`, and as `@local` each name that a function declares for itself, so
   * that its own variables are not taken for things it depends on.
   */
  query: string;
}

/** Nodes of these kinds define what their `name` field says. */
const named = (kinds: string): string =>
  `[${kinds
    .split(" ")
    .map((kind) => `(${kind} name: (_) @name)`)
    .join(" ")}] @definition`;

const SCRIPT = `
  ${named("function_declaration generator_function_declaration function_expression class_declaration class method_definition")}
  (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (class)]) @definition
  (program (_ (variable_declarator name: (identifier) @name) @definition))
  (export_statement (_ (variable_declarator name: (identifier) @name) @definition))
  (pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition
  (assignment_expression left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)]) @definition
  (variable_declarator name: (identifier) @local)
  (arrow_function parameter: (identifier) @local)
  (for_in_statement left: (identifier) @local)`;
const SCRIPT_NAMES = [
  "identifier",
  "property_identifier",
  "private_property_identifier",
  "shorthand_property_identifier",
  "shorthand_property_identifier_pattern",
];

const typescript: CodeLanguage = {
  grammar: "typescript",
  names: [...SCRIPT_NAMES, "type_identifier"],
  query: `${SCRIPT}
    ${named("function_signature method_signature abstract_method_signature abstract_class_declaration interface_declaration")}
    ${named("type_alias_declaration enum_declaration internal_module public_field_definition")}
    (required_parameter pattern: (identifier) @local)
    (optional_parameter pattern: (identifier) @local)`,
};

const cpp: CodeLanguage = {
  grammar: "cpp",
  names: ["identifier", "field_identifier", "type_identifier", "namespace_identifier"],
  query: `
    ${named("namespace_definition alias_declaration enumerator preproc_def preproc_function_def")}
    ${["class", "struct", "union", "enum"].map((kind) => `(${kind}_specifier name: (type_identifier) @name body: (_)) @definition`).join(" ")}
    (type_definition declarator: (type_identifier) @name) @definition
    ${["%", "(_ %)", "(_ (_ %))"]
      .map((around) =>
        around.replace(
          "%",
          `(function_declarator declarator: [(identifier) @name (field_identifier) @name
            (qualified_identifier name: [(identifier) @name (qualified_identifier name: (identifier) @name)])])`,
        ),
      )
      .map((declarator) => `(function_definition declarator: ${declarator}) @definition`)
      .join(" ")}
    (translation_unit (declaration (init_declarator declarator: (identifier) @name)) @definition)
    (init_declarator declarator: (identifier) @local)
    (parameter_declaration declarator: [(identifier) @local (_ (identifier) @local)])`,
};

export const LANGUAGES = new Map<string, CodeLanguage>(
  Object.entries({
    "text/typescript": typescript,
    "text/tsx": { ...typescript, grammar: "tsx" },
    "text/javascript": {
      grammar: "javascript",
      names: SCRIPT_NAMES,
      query: `${SCRIPT}
        (field_definition property: (_) @name) @definition
        (formal_parameters (identifier) @local)`,
    },
    "text/x-python": {
      grammar: "python",
      names: ["identifier"],
      query: `${named("function_definition class_definition")}
        (module (expression_statement (assignment left: (identifier) @name) @definition))
        (assignment left: (identifier) @local)
        (for_statement left: (identifier) @local)
        (parameters [(identifier) @local (_ . (identifier) @local)])`,
    },
    "text/x-go": {
      grammar: "go",
      names: ["identifier", "field_identifier", "type_identifier", "package_identifier"],
      query: `${named("function_declaration method_declaration method_elem type_spec type_alias const_spec")}
        (source_file (var_declaration [(var_spec name: (_) @name) @definition (_ (var_spec name: (_) @name) @definition)]))
        (var_spec name: (_) @local)
        (parameter_declaration name: (_) @local)
        (short_var_declaration left: (_ (identifier) @local))`,
    },
    "text/x-rust": {
      grammar: "rust",
      names: ["identifier", "field_identifier", "type_identifier"],
      query: `${named("function_item function_signature_item struct_item enum_item enum_variant union_item trait_item")}
        ${named("type_item const_item static_item mod_item macro_definition")}
        (let_declaration pattern: (identifier) @local)
        (parameter pattern: (identifier) @local)`,
    },
    "text/x-java": {
      grammar: "java",
      names: ["identifier", "type_identifier"],
      query: `${named("class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration")}
        ${named("method_declaration constructor_declaration enum_constant")}
        (field_declaration (variable_declarator name: (_) @name)) @definition
        (variable_declarator name: (_) @local)
        (formal_parameter name: (_) @local)`,
    },
    "text/x-c": cpp,
    "text/x-c++": cpp,
    "text/x-csharp": {
      grammar: "c-sharp",
      names: ["identifier"],
      query: `${named("class_declaration interface_declaration struct_declaration enum_declaration record_declaration")}
        ${named("delegate_declaration method_declaration constructor_declaration property_declaration")}
        ${named("local_function_statement enum_member_declaration")}
        (field_declaration (_ (variable_declarator name: (_) @name))) @definition
        (variable_declarator name: (_) @local)
        (parameter name: (_) @local)`,
    },
    "text/x-ruby": {
      grammar: "ruby",
      names: ["identifier", "constant"],
      query: `${named("method singleton_method")}
        (class name: [(constant) @name (scope_resolution name: (_) @name)]) @definition
        (module name: [(constant) @name (scope_resolution name: (_) @name)]) @definition
        (assignment left: (constant) @name) @definition
        (assignment left: (identifier) @local)
        (method_parameters (identifier) @local)`,
    },
    "text/x-php": {
      grammar: "php",
      names: ["name"],
      query: `${named("function_definition method_declaration class_declaration interface_declaration trait_declaration enum_declaration")}
        (const_element . (name) @name) @definition
        (variable_name (name) @local)`,
    },
    "text/x-shellscript": {
      grammar: "bash",
      names: ["command_name", "variable_name"],
      query: `${named("function_definition")}
        (program [(variable_assignment name: (variable_name) @name) @definition
          (declaration_command (variable_assignment name: (variable_name) @name) @definition)])
        (declaration_command (variable_assignment name: (variable_name) @local))`,
    },
  }),
);
