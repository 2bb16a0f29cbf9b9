const FLAT_RATE = 500;
const FREE_FROM = 5000;

export function shippingFor(goods) {
  return goods === 0 || goods >= FREE_FROM ? 0 : FLAT_RATE;
}
