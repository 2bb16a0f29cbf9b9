import { shippingFor } from "./shipping.js";

const COUPONS = { WELCOME10: 10, HALF: 50 };

export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);
}

export function discount(amount, coupon) {
  const percent = COUPONS[coupon] ?? 0;
  return Math.round((amount * percent) / 100);
}

export function total(items, coupon) {
  const goods = subtotal(items);
  const withShipping = goods + shippingFor(goods);
  return withShipping - discount(withShipping, coupon);
}
