export { pacer } from "../contracts/pace.ts";
