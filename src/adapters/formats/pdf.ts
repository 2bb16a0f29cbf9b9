import { getDocumentProxy } from "unpdf";
import { fail, messageOf, ok, type Result } from "../../core/contracts/result.ts";
import { nextTurn } from "../system/turn.ts";

/** The text of each page, with an empty line between pages. */
export async function pdfText(bytes: Uint8Array): Promise<Result<string>> {
  try {
    // The library takes over the buffer that it is given, so it gets a copy.
    const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
    try {
      const pages: string[] = [];
      for (let number = 1; number <= document.numPages; number++) {
        const { items } = await (await document.getPage(number)).getTextContent();
        pages.push(`${items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("")}\n`);
        await nextTurn();
      }
      return ok(pages.join("\n"));
    } finally {
      await document.loadingTask.destroy();
    }
  } catch (error) {
    return fail(422, "unparsable-source", `The PDF cannot be read: ${messageOf(error)}`, {
      recovery: "Use a copy that is whole and has no password.",
    });
  }
}
