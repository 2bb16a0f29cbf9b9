import { render } from "preact";

render(<p>This is an agent server. It speaks AG-UI: POST a run input to agui, under this page.</p>, document.body);
