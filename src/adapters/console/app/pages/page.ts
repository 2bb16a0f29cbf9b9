import type { JSX } from "preact";
import type { Feed, FeedState } from "../api/feed.ts";
import type { Status } from "../api/shapes.ts";

/** What every page is given. It is drawn again whenever the worker's state changes. */
export interface PageProps extends FeedState {
  feed: Feed;
  status: Status;
  /** The route's `at`, which is the page's own to use. */
  at?: string;
}

export interface Page {
  id: string;
  title: string;
  View(props: PageProps): JSX.Element;
}
