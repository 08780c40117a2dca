-- The findings of kind override.
-- @day ts
-- @export rejoined
FROM findings WHERE kind = 'override'
