import type { JSX } from "preact";
import type { Feed, FeedState } from "../api/feed.ts";
import type { Outline, Status } from "../api/shapes.ts";

/** What every page is given. It is drawn again whenever the worker's state changes. */
export interface PageProps extends FeedState {
  feed: Feed;
  status: Status;
  /** The workspace's flows and rooms, once they are known. */
  undertakings?: Outline[];
  /** The route's `at`, which is the page's own to use. */
  at?: string;
}

export interface Page {
  id: string;
  title: string;
  /** It is about the whole workspace, so the chosen worker is not named above it. */
  isOfWorkspace?: true;
  View(props: PageProps): JSX.Element;
}
