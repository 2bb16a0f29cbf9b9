import type { JSX } from "preact";
import { useId } from "preact/hooks";
import type { Reply, Request } from "../api/shapes.ts";
import { useKept } from "../kept.ts";
import { Words } from "../parts/text.tsx";
import { type Field, fieldsOf, payloadOf } from "./fields.ts";

function Control({
  field,
  value,
  onChange,
}: {
  field: Field;
  value: string;
  onChange(value: string): void;
}): JSX.Element {
  const { label, help, kind, choices, isRequired } = field;
  const group = useId();
  const caption = (
    <span>
      <Words text={isRequired ? label : `${label} (optional)`} />{" "}
      {help && (
        <span class="quiet">
          <Words text={help} />
        </span>
      )}
    </span>
  );
  if (kind === "choice") {
    return (
      <fieldset class="field">
        <legend>{caption}</legend>
        {choices.map((choice, index) => (
          <label class="choice">
            <input
              type="radio"
              name={group}
              required={isRequired}
              checked={value === String(index)}
              onChange={() => onChange(String(index))}
            />
            <Words text={choice.label} />
          </label>
        ))}
      </fieldset>
    );
  }
  const common = {
    id: group,
    value,
    required: isRequired,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  return (
    <label class="field" for={group}>
      {caption}
      {kind === "number" ? <input type="number" step="any" {...common} /> : <textarea rows={1} {...common} />}
    </label>
  );
}

export function QuestionForm({ request, onReply }: { request: Request; onReply(reply: Reply): void }): JSX.Element {
  const fields = fieldsOf(request.responseSchema);
  const [kept, setTyped] = useKept<string[]>(request.id);
  const typed = kept ?? fields.map(({ initial }) => initial);

  function submit(event: Event): void {
    event.preventDefault();
    onReply({ status: "resolved", payload: payloadOf(fields, typed) });
  }

  return (
    <form onSubmit={submit}>
      <p class="asked">
        <Words text={request.message ?? ""} />
      </p>
      {fields.map((field, index) => (
        <Control field={field} value={typed[index] ?? ""} onChange={(value) => setTyped(typed.with(index, value))} />
      ))}
      <div class="actions">
        <button type="submit" class="primary">
          Answer
        </button>
        <button type="button" onClick={() => onReply({ status: "cancelled" })}>
          Skip
        </button>
      </div>
    </form>
  );
}
