import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "../src/cart.js";

const mugs = (quantity) => [{ name: "mug", price: 1200, quantity }];

test("a small order pays for shipping", () => {
  assert.equal(total(mugs(1)), 1700);
});

test("a large order ships free", () => {
  assert.equal(total(mugs(5)), 6000);
});

test("a coupon takes nothing off the shipping", () => {
  assert.equal(total(mugs(2), "WELCOME10"), 2660);
});
